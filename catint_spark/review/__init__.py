"""Questions for a person, and the corrections that their answers become."""
