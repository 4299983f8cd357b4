name: mcpgrill
description: Review, check, test, fuzz or load-test an MCP server, and show the result in the job summary
inputs:
  command:
    description: One of check, review, test, eval, fuzz, load and matrix
    default: check
  arguments:
    description: The target and further flags, quoted as in a shell. With none, the target is mcpgrill.toml
    default: ""
  reports:
    description: The folder that gets report.json, report.xml, report.sarif, report.md and report.html
    default: mcpgrill-reports
  previous:
    description: An earlier report.json to compare with, if it exists. A regression fails the step
    default: ""
  binary:
    description: An mcpgrill that the job has installed. With none, the action downloads its release's, or builds one
    default: ""
outputs:
  exit-code:
    description: mcpgrill's exit code
    value: ${{ steps.run.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: find
      name: Find a built mcpgrill
      if: inputs.binary == ''
      shell: bash
      env:
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
        REF: ${{ github.action_ref }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        # An earlier step of the job may have used another version of the action.
        rm -rf "$RUNNER_TEMP/mcpgrill"
        if [[ $REF == v* ]]; then bash packaging/download "$RELEASE" "$RUNNER_TEMP/mcpgrill/bin"; fi
        if [[ ! -x $RUNNER_TEMP/mcpgrill/bin/mcpgrill ]]; then
          hash=$(find Cargo.* harness reports suites targets/src -type f -exec git hash-object {} + | sort | git hash-object --stdin)
          echo "source=$hash" >> "$GITHUB_OUTPUT"
        fi
    - id: cache
      if: steps.find.outputs.source
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/mcpgrill
        key: mcpgrill-${{ runner.os }}-${{ runner.arch }}-${{ steps.find.outputs.source }}
    - name: Build mcpgrill
      if: steps.find.outputs.source && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --path "$GITHUB_ACTION_PATH/harness/cli" --root "$RUNNER_TEMP/mcpgrill"
    # Saved before the run, since a job that fails saves no cache at its end.
    - if: steps.find.outputs.source && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/mcpgrill
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: run
      name: Run mcpgrill
      shell: bash
      env:
        MCPGRILL: ${{ inputs.binary || format('{0}/mcpgrill/bin/mcpgrill', runner.temp) }}
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
        REPORTS: ${{ inputs.reports }}
        PREVIOUS: ${{ inputs.previous }}
      run: |
        # xargs takes quotes as a shell does, but expands and runs nothing.
        lines=$(xargs printf '%s\n' <<< "$COMMAND $ARGUMENTS")
        words=()
        while IFS= read -r word; do words+=("$word"); done <<< "$lines"
        report=$REPORTS/report
        mkdir -p "$REPORTS"
        rm -f "$report".{json,xml,sarif,md,html} "$REPORTS"/diff.{md,html}
        code=0
        "$MCPGRILL" "${words[0]}" --json "$report.json" --junit "$report.xml" --sarif "$report.sarif" \
          --markdown "$report.md" --html "$report.html" "${words[@]:1}" || code=$?
        if [[ -f $PREVIOUS && -f $report.json ]]; then
          "$MCPGRILL" diff "$PREVIOUS" "$report.json" --markdown "$REPORTS/diff.md" --html "$REPORTS/diff.html" || code=$?
        fi
        for page in "$REPORTS/diff.md" "$report.md"; do
          if [[ -f $page ]]; then cat "$page" >> "$GITHUB_STEP_SUMMARY"; fi
        done
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"
