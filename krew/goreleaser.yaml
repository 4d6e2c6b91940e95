# The release archives and the krew manifest. install.sh narrows "targets" to one
# platform and drops the lines marked "release only", each of which would
# recompile every dependency.
version: 2
project_name: kubectl-usercluster

builds:
  - main: ./cmd/kubectl-usercluster
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0] # release only
    flags: [-trimpath] # release only
    ldflags: ["-s -w -X github.com/kubectl-usercluster/kubectl-usercluster/plugin.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "{{ .ProjectName }}_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
    format_overrides:
      - {goos: windows, formats: [zip]}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.g{{ .ShortCommit }}"

release:
  prerelease: auto
  extra_files:
    - glob: dist/krew/usercluster.yaml

krews:
  - name: usercluster
    homepage: https://github.com/kubectl-usercluster/kubectl-usercluster
    url_template: https://github.com/kubectl-usercluster/kubectl-usercluster/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    short_description: Find and repair drift in managed clusters
    description: |
      Runs the reconcilers of Kubermatic (KKP), Hive and Cluster API, or plain
      manifests, from a terminal. It shows drift per object, says who caused it,
      and repairs it.
    caveats: |
      Try it on a local fleet, with no cluster of your own:
        kubectl usercluster sandbox
    # The manifest is attached to the release, not sent to an index.
    skip_upload: true
