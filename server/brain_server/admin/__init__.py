"""What the administration commands do. Their SQL is in `store`, and their wording in `cli`."""
