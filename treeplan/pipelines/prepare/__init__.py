"""`prepare wikipedia`: from the files of a dump to a folder of pages."""
