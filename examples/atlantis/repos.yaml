# The server's repo config, for `atlantis server --repo-config`. The server needs `mlsched` on its PATH, and the
# variables that connect it to H2O or Kubernetes. Commit each module's terraform.d and lock file.
repos:
  - id: /.*/ # Narrow this to the repositories that have schedules.
    workflow: mlsched

workflows:
  mlsched:
    plan:
      steps:
        - init
        - plan
        - show
        # The report joins the plan's comment. A plan that fails its review is removed, so that no one can apply it.
        - run: mlsched review "$SHOWFILE" || { rm "$PLANFILE"; exit 1; }
