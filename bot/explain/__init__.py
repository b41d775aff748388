"""A case, told to people: comments, a draft's title and body, terminal text. All of it is pure."""

from bot.explain.answers import acknowledgement, no_case_comment
from bot.explain.defusing import commit_message
from bot.explain.news import issue_title, news_comment
from bot.explain.status import draft_body, draft_title, status_comment, terminal_report
from bot.explain.suggestion_markdown import (
    ReviewSuggestion,
    review_suggestions,
    withdrawn_suggestion,
)
from bot.explain.timelines import timeline

__all__ = [
    "ReviewSuggestion",
    "acknowledgement",
    "commit_message",
    "draft_body",
    "draft_title",
    "issue_title",
    "news_comment",
    "no_case_comment",
    "review_suggestions",
    "status_comment",
    "terminal_report",
    "timeline",
    "withdrawn_suggestion",
]
