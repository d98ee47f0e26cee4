"""Find the originals that a track samples, or those that it sounds like."""

from audiotag.matching.evaluation import evaluate_matching
from audiotag.matching.matcher import Matcher, match
from audiotag.matching.results import Match, Result

__all__ = ["Match", "Matcher", "Result", "evaluate_matching", "match"]
