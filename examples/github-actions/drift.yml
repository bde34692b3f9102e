# Compares the code with the live server each night. Fails on drift, on a coming outage, or if it could not check everything.
name: Schedule drift

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Policy
        run: if [ -f mlsched-policy.yaml ]; then echo "POLICY=mlsched-policy.yaml" >> "$GITHUB_ENV"; fi

      - uses: ./.github/actions/setup-mlsched

      - name: Drift
        run: mlsched drift --timezone Europe/Berlin --format markdown --fail-on-findings ${POLICY:+--policy "$POLICY"} >> "$GITHUB_STEP_SUMMARY"
        env:
          PULUMI_STACK: production
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          H2O_CLOUD_ENVIRONMENT: ${{ vars.H2O_CLOUD_ENVIRONMENT }}
          H2O_CLOUD_CLIENT_PLATFORM_TOKEN: ${{ secrets.H2O_READ_ONLY_TOKEN }}
