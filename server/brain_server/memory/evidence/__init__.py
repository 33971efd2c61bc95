"""What bears on a question, among the records and sessions that one caller may see."""
