"""Images, video, folders, frame times and drawing."""
