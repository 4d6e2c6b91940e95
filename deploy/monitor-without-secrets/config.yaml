# Add ignore rules and accepted drift here; see docs/config.md.
apiVersion: usercluster.dev/v1
kind: Config
sources:
- from: last-applied
- from: edits
ignore:
- {kind: Secret, reason: the monitor may not read them}
