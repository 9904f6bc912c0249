"""What a valid table is: one definition per table, from which schemas, checks and docs derive."""
