# The GitHub App that Chronos registers, with the least permissions that it works with.
# It has no `workflows` permission, so GitHub itself refuses a push that edits a workflow.
name: Chronos
url: https://github.com/apps
description: Debugs red CI in a draft pull request, and knows when to stop.
public: false

default_permissions:
  actions: write # read logs and artifacts, re-run failed jobs
  checks: read # check runs and their annotations
  contents: write # fetch commits, push chronos/* branches
  issues: write # comments, labels, reactions, hand-overs
  members: read # request a review from a team, or mention one; optional
  metadata: read # who has write access
  pull_requests: write # drafts, reviewers, suggestions
  statuses: read # CI systems that report commit statuses

default_events:
  - check_run
  - commit_comment
  - issue_comment
  - issues
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - push
  - status
  - workflow_run
