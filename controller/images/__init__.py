"""The registry client, the ImageStream importer and the push receiver."""
