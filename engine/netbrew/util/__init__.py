"""What every part needs: files, folders, text, records, wording and seeds."""
