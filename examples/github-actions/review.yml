# Posts the schedule review as a comment on each pull request. Fails on an error, or if it could not check everything.
name: Schedule review

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: schedule-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # A pull request from a fork or from Dependabot gets no secrets, so it cannot be previewed.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The checkout is a merge, and its first parent is the base branch.
          fetch-depth: 2

      - name: Policy
        # Take it from the base branch, so that a pull request cannot change its own rules.
        run: |
          echo "NEW_POLICY=$(git diff --name-only --diff-filter=d HEAD^1 HEAD -- mlsched-policy.yaml)" >> "$GITHUB_ENV"
          found=$(git ls-tree --name-only HEAD^1 -- mlsched-policy.yaml)
          if [ -n "$found" ]; then
            git show "HEAD^1:$found" > "$RUNNER_TEMP/$(basename "$found")"
            echo "POLICY=$RUNNER_TEMP/$(basename "$found")" >> "$GITHUB_ENV"
          else
            echo "The base branch has no policy."
          fi

      - uses: ./.github/actions/setup-mlsched

      - name: Review
        # A changed policy must pass too. Otherwise a mistake in it would fail every later pull request.
        run: |
          for policy in $NEW_POLICY "$POLICY"; do
            mlsched review --timezone Europe/Berlin --format markdown ${policy:+--policy "$policy"} > review.md || exit
          done
        env:
          PULUMI_STACK: production
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          H2O_CLOUD_ENVIRONMENT: ${{ vars.H2O_CLOUD_ENVIRONMENT }}
          H2O_CLOUD_CLIENT_PLATFORM_TOKEN: ${{ secrets.H2O_READ_ONLY_TOKEN }}

      - name: Comment
        # Post the comment even if the review step failed, because the comment explains the error.
        if: ${{ !cancelled() }}
        run: |
          [ -s review.md ] || echo "The schedule review could not run. See the job's log." > review.md
          gh pr comment "$NUMBER" --body-file review.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
