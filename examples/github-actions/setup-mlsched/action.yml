# Copy this folder to .github/actions/setup-mlsched.
name: Set up mlsched
description: Puts the mlsched command of a Python, TypeScript or Terraform project on the PATH, and makes the project ready to plan.

inputs:
  folder:
    description: The project's folder.
    default: .
  command-only:
    description: If true, it sets up no engine and runs no install script. Use it in a job that has a write token.
    default: "false"
  release-url:
    description: For Terraform, the URL of a folder that has the program's archive. Without it, the archive must be in vendor/.
    default: ""

runs:
  using: composite
  steps:
    - name: Find the kind of project
      id: project
      shell: bash
      working-directory: ${{ inputs.folder }}
      run: |
        if [ -f Pulumi.yaml ] && grep -qw python Pulumi.yaml && { [ -f requirements.txt ] || [ -f pyproject.toml ] || [ ! -f package.json ]; }; then
          kind=python
        elif [ -f Pulumi.yaml ] && [ -f package.json ]; then
          kind=typescript
        elif [ ! -f Pulumi.yaml ] && compgen -G '*.tf' > /dev/null; then
          kind=terraform
        else
          echo "::error::$PWD has no Pulumi.yaml for Python or with a package.json, and is no Terraform module. Set this action's input 'folder'."
          exit 1
        fi
        echo "kind=$kind" >> "$GITHUB_OUTPUT"
        mkdir -p "$RUNNER_TEMP/mlsched"
        echo "$RUNNER_TEMP/mlsched" >> "$GITHUB_PATH"

    - if: steps.project.outputs.kind != 'terraform' && inputs.command-only != 'true'
      uses: pulumi/actions@v6

    - if: steps.project.outputs.kind == 'python'
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
    - if: steps.project.outputs.kind == 'python'
      shell: bash
      working-directory: ${{ inputs.folder }}
      run: |
        named='^[^#]*pulumi[-_.]+mlsched'
        if ! grep -qsiE "$named" requirements.txt; then
          printf '\n%s\n' "$(compgen -G "./vendor/pulumi_mlsched-*linux*_$(uname -m).whl")" >> requirements.txt
        fi
        # pip looks for a bare name on PyPI, even with --find-links. Anyone could publish that name there.
        if ! grep -iE "$named" requirements.txt > "$RUNNER_TEMP/wheel.txt" || grep -vE '^[^#]*\.whl' "$RUNNER_TEMP/wheel.txt"; then
          echo "::error::Commit mlsched's wheel for Linux in $PWD/vendor. If requirements.txt names mlsched, it must give the path or URL of that wheel, and not the package's name."
          exit 1
        fi
        tools="$RUNNER_TEMP/venv/bin"
        python3 -m venv "$RUNNER_TEMP/venv"
        "$tools/pip" install --no-index --no-deps --only-binary :all: -r "$RUNNER_TEMP/wheel.txt"
        ln -s "$tools/mlsched" "$RUNNER_TEMP/mlsched/"
        if [ "$COMMAND_ONLY" = true ]; then exit; fi

        if toolchain=$(grep -oP '^[^#]*\btoolchain\W+\K(uv|poetry)\b' Pulumi.yaml); then
          "$tools/pip" install --no-warn-conflicts "$toolchain"
          ln -s "$tools/$toolchain" "$RUNNER_TEMP/mlsched/"
        fi
        mlsched pulumi install
        pulumi install
      env:
        COMMAND_ONLY: ${{ inputs.command-only }}

    - if: steps.project.outputs.kind == 'typescript'
      uses: actions/setup-node@v4
      with:
        node-version: 22
    - if: steps.project.outputs.kind == 'typescript'
      shell: bash
      working-directory: ${{ inputs.folder }}
      run: |
        if [ "$COMMAND_ONLY" = true ]; then npm ci --ignore-scripts; else npm ci; fi
        ln -s "$PWD/node_modules/.bin/mlsched" "$RUNNER_TEMP/mlsched/"
      env:
        COMMAND_ONLY: ${{ inputs.command-only }}

    - if: steps.project.outputs.kind == 'terraform'
      shell: bash
      working-directory: ${{ inputs.folder }}
      # The checksum comes from the repository, so the URL cannot change what runs.
      run: |
        if ! sum=$(grep -E " mlsched-\S+-linux-$ARCH\.tar\.gz" vendor/SHA256SUMS); then
          echo "::error::Commit the release's SHA256SUMS in $PWD/vendor. It must list the program for linux-$ARCH."
          exit 1
        fi
        cd vendor
        archive=$(grep -oE 'mlsched-\S+\.tar\.gz' <<< "$sum")
        if [ -n "$RELEASE_URL" ]; then curl --fail --silent --show-error --location --retry 3 --remote-name "${RELEASE_URL%/}/$archive"; fi
        tr -d '\r' <<< "$sum" | sha256sum --check --strict
        tar -xzf "$archive" -C "$RUNNER_TEMP/mlsched" mlsched
      env:
        ARCH: ${{ runner.arch == 'ARM64' && 'arm64' || 'amd64' }}
        RELEASE_URL: ${{ inputs.release-url }}

    # For OpenTofu, use opentofu/setup-opentofu with `tofu_wrapper: false`, and run `tofu init`.
    - if: steps.project.outputs.kind == 'terraform' && inputs.command-only != 'true'
      uses: hashicorp/setup-terraform@v3
      with:
        terraform_wrapper: false
    - if: steps.project.outputs.kind == 'terraform' && inputs.command-only != 'true'
      shell: bash
      working-directory: ${{ inputs.folder }}
      run: |
        mlsched terraform install > /dev/null
        terraform init -input=false
