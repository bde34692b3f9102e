# H2O takes a date only when it is near. Each night, this sends the dates that have come near, takes out those that have
# passed, and removes ended overrides. It reads no code and no stack, so it serves Pulumi and Terraform alike.
name: Schedule renewal

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: schedule-renewal

jobs:
  renew:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: renewal
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup-mlsched
        with:
          command-only: true

      - name: Renew
        run: mlsched renew --workspace fraud
        env:
          H2O_CLOUD_ENVIRONMENT: ${{ vars.H2O_CLOUD_ENVIRONMENT }}
          H2O_CLOUD_CLIENT_PLATFORM_TOKEN: ${{ secrets.H2O_WRITE_TOKEN }}
