# H2O holds a schedule with dates only for a time. Each night, this writes again the schedules whose renewal is due.
# It applies nothing else, and it fails without writing if the servers or the code have any other change.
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
    timeout-minutes: 30
    environment: renewal
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - uses: pulumi/actions@v6
      - run: npm ci

      - name: Renew
        run: |
          npx --no -- mlsched drift --stack "$STACK" --output drift.json || [ $? -eq 2 ]
          node -e '
            const changed = require("./drift.json").resources.filter(({ result }) => result !== "clean");
            if (changed.some(({ result }) => result !== "renewal-due")) {
              console.error("Nothing was renewed, because there is other drift. Run mlsched drift, and fix that first.");
              process.exit(1);
            }
            for (const { address } of changed) console.log("--target=" + address);
          ' > targets.txt
          mapfile -t targets < targets.txt
          if [ "${#targets[@]}" -gt 0 ]; then pulumi up --yes --refresh --stack "$STACK" "${targets[@]}"; fi
        env:
          STACK: production
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          H2O_CLOUD_ENVIRONMENT: ${{ vars.H2O_CLOUD_ENVIRONMENT }}
          H2O_CLOUD_CLIENT_PLATFORM_TOKEN: ${{ secrets.H2O_WRITE_TOKEN }}
