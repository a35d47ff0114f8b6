"""Reference documents, which Ask and the candidate's assistant search."""
