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
        if [ -f Pulumi.yaml ] && grep -qw python Pulumi.yaml && { [ -f requirements.txt ] || [ ! -f package.json ]; }; then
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
        # pip looks for a bare name on PyPI, even with --find-links. Anyone could publish that name there.
        if ! grep -siE '^[^#]*pulumi[-_.]+mlsched' requirements.txt > "$RUNNER_TEMP/wheel.txt" || grep -vE '^[^#]*\.whl' "$RUNNER_TEMP/wheel.txt"; then
          echo "::error::$PWD/requirements.txt must give the path or URL of mlsched's wheel for Linux, and not the package's name. Commit the wheel in vendor/, and write the line ./vendor/FILE.whl."
          exit 1
        fi
        python3 -m venv venv
        if [ "$COMMAND_ONLY" = true ]; then
          venv/bin/pip install --no-index --no-deps --only-binary :all: -r "$RUNNER_TEMP/wheel.txt"
        else
          venv/bin/pip install -r requirements.txt
          venv/bin/mlsched pulumi install
        fi
        ln -s "$PWD/venv/bin/mlsched" "$RUNNER_TEMP/mlsched/"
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
