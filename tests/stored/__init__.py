"""What users stored with a release opens in every later one. A folder holds each release's files.

Those files are never rewritten. When a format gains a version, `python -m tests.stored.write` adds
a folder for that release.
"""
