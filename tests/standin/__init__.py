"""The one stand-in for GitHub: stateful, on loopback, with real git and CI that really runs.

Everything here is synchronous and safe to call from any thread.

    with GitHub(tmp_path) as github:   # leaving fails the test if a schema was violated
        github.webhook_url = "http://127.0.0.1:8000/webhook"   # unset: nothing is delivered
        github.api_url, github.app_id, github.private_key, github.webhook_secret
        github.environment             # those four, as Chronos's environment variables
        repo = github.create_repo("acme/calculator", {"calc.py": "..."}, test="python check.py")
        sha = repo.push("main", {"calc.py": "broken", "old.py": None})
        github.settle()                # until CI and deliveries are idle; see also github.idle
        assert repo.runs(sha)[0].conclusion == "failure"
        draft = github.wait_for(lambda: repo.drafts)[0]

`test=` adds `workflow(test)` as .github/workflows/ci.yml; leave it out to bring your own. Each
owner is one installation: `repo.installation.id`, `.permissions` (editable), `.token()`,
`github.uninstall(owner)`, and `create_repo(installed=False)` followed by `github.install(repo)`.

People act through `by=`. Every repository knows "admin", "maintainer" (the default) and "author"
with write access, and "reader"; `repo.access[login] = "write"` adds one. Anyone else has none,
and a login that ends in "[bot]" is a bot. The App is `github.bot`.

    repo     push(branch, files, message=, by=, onto=, days_ago=)  onto= a ref forces the push
             move(branch, sha)  delete_branch(branch)  revert(sha)  comment_on(sha, body)
             open_pull(branch, files=, base=, draft=, fork=, by=)  open_issue(title, body, labels=)
             tip(branch)  read(ref, path)  branches  pushes(branch)  runs(sha=, branch=)  labels
             pulls  drafts (the App's pulls)  issues  comments  bot_comments  commit_comments(sha)
             allow_drafts  required_checks  clone_url  git (see git.py)
             has_issues  has_pull_requests  has_commit_comments (booleans)
             require_signatures  protected  exempts_known_workflows  workflow_check_timeouts
             (what the App may push: see rules.py)  signs_commits  teams  throttles_strangers
             classic_signatures  rename(full_name)  rename_default_branch(name)
    issue    comment(body)  edit(title=, body=)  label(name)  unlabel(name)  close()  reopen()
             number  title  body  state  labels  comments  bot_comments  reactions  events
    pull     an issue, and: push(files)  merge("merge" | "squash", days_ago=)  enqueue()  ready()
             review(body, state=, comments=[{"path", "line", "body"}])
             commit_suggestions(comments)
             comment_inline(path, line, body)  head  head_sha  base  draft  merged  runs
             reply_inline(comment, body)  changed_files  reviewers  reviews  review_comments
    comment  body  user  edits (a count)  versions  reactions  edit(body)  delete()
    run      event  status  conclusion  attempt  conclusions (of each attempt)  head_sha  jobs
             (name, conclusion, log)  rerun(failed_only=)  approve()  cancel()
             backdate(days=)
    repo.ci  pause()  resume()  schedule()  external(name, command, kind=)  (see ci.py)
             env (a dict)  use_act  needs_approval  billing_failure  logs_expired (booleans)
             always_pending (a list of status names)  post_check(sha, name, conclusion, summary)
             staggered_legs  enterprise_server  dispatch_barred (booleans)
             protected_environments (a set)  lagging (a function of a run)

Faults. A pattern is a regular expression searched in "METHOD /path?query"; a git push is
"POST .*git-receive-pack", and a fetch "POST .*git-upload-pack".

    github.faults.fail(pattern, times=1, status=502, after=False)   # after: it took effect
    github.faults.rate_limit(pattern, times=1, secondary=False, seconds=1)
    github.faults.before(pattern, function, times=1), github.faults.after(...)
    github.expire_tokens()             # github.token_seconds is the life of new ones
    github.new_token_refusals = 2      # each new token first gets 401 so many times
    github.enforces_limits = True      # 403 past `installation.hourly_limit`, or 80 POSTs a minute
    installation.requests, installation.new_hour()   # counted calls; a new allowance and tokens
    github.webhooks.disturb(drop=0.1, double=0.1, delay=0.5, seed=1)   # no arguments: calm again
    github.webhooks.deliveries, github.webhooks.repeat(delivery, times=50)
    github.calls                       # each with .method, .path, .status, .body, .line
"""

from tests.standin.github import GitHub
from tests.standin.issues import Comment, Issue
from tests.standin.pulls import Pull
from tests.standin.repo import Repo
from tests.standin.runs import Run
from tests.standin.workflows import workflow

__all__ = ["Comment", "GitHub", "Issue", "Pull", "Repo", "Run", "workflow"]
