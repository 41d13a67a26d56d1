"""Files that hold other files: mail, Outlook messages, zip archives and PDFs with attachments."""
