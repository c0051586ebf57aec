# Measures what is new, keeps the results on the branch opperf-results, and publishes the site.
# In the repository's settings, set the source of Pages to "GitHub Actions".
name: opperf nightly

on:
  push:
    branches: ["main"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: opperf-nightly

defaults:
  run:
    shell: bash
    working-directory: "."

jobs:
  track:
    runs-on: "ubuntu-latest"
    timeout-minutes: 355
    permissions:
      contents: write
    outputs:
      status: ${{ steps.track.outputs.status }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: "main"
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install opperf
        run: python -m pip install .
      - name: Fetch the results
        run: |
          git worktree prune
          git config user.name opperf
          git config user.email opperf@invalid
          start=$(git rev-parse --verify --quiet origin/opperf-results) ||
            start=$(git commit-tree -m "Start the results" "$(git mktree </dev/null)")
          git worktree add --detach results "$start"
      - name: Track
        id: track
        run: |
          status=0
          opperf track --max-time 5h || status=$?
          echo "status=$status" >>"$GITHUB_OUTPUT"
      - name: List the problems
        continue-on-error: true
        run: opperf status --format md >>"$GITHUB_STEP_SUMMARY"
      - name: Save the results
        if: always() && steps.track.outcome != 'skipped'
        run: |
          git -C results add --all
          git -C results diff --cached --quiet || git -C results commit --message "Add results"
          git push origin "$(git -C results rev-parse HEAD):refs/heads/opperf-results"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: "./.asv/html"

  publish:
    needs: track
    runs-on: ubuntu-latest
    # Pages takes a deployment from a tag only if the rules of the environment github-pages allow it.
    continue-on-error: ${{ github.ref_type == 'tag' }}
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v5
        id: deploy

  verdict:
    needs: track
    runs-on: ubuntu-latest
    steps:
      - name: Fail on a new finding, now that all is saved
        working-directory: .
        env:
          STATUS: ${{ needs.track.outputs.status }}
        run: exit "$STATUS"
