"""Journal to database: redaction, compression and verification."""
