"""Who is calling, whether they may, and a record of what they asked."""
