"""The one path from an arrival to a table: snapshot, reader, gate, commit."""
