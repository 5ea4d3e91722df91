from functools import cached_property

from django.db import models

from models_registry.models import Call, Job
from replay_sets.models import Prompt
from reviews.models.acceptance import AcceptanceRules
from reviews.models.answers import Answer
from reviews.models.evaluations import Workload


class RulesTrial(models.Model):
    """Acceptance rules that need not be saved, tried on a few answers. Only the latest is kept."""

    workload = models.OneToOneField(Workload, models.CASCADE, related_name="rules_trial")
    job = models.OneToOneField(Job, models.PROTECT, related_name="rules_trial")
    terms = models.JSONField(help_text="The fields of the rules. An endpoint's token is encrypted.")

    @cached_property
    def rules(self) -> AcceptanceRules:
        return AcceptanceRules(workload_id=self.workload_id, **self.terms)


class TriedAnswer(models.Model):
    """One of an arm's answers, or else a pasted one, and what the rubric or the endpoint said."""

    trial = models.ForeignKey(RulesTrial, models.CASCADE, related_name="answers")
    answer = models.ForeignKey(Answer, models.CASCADE, null=True, related_name="+")
    pasted_prompt = models.TextField(blank=True)
    pasted_text = models.TextField(blank=True)
    awaiting = models.BooleanField(default=True)
    call = models.ForeignKey(Call, models.SET_NULL, null=True, related_name="tried_answers")
    score = models.FloatField(null=True)
    passed = models.BooleanField(null=True, help_text="Null without a score or a ruling.")
    remark = models.TextField(blank=True, help_text="The scorer's reason, or why it gave none.")

    @property
    def prompt(self) -> Prompt:
        if self.answer:
            return self.answer.prompt
        return Prompt(key="pasted", messages=[{"role": "user", "content": self.pasted_prompt}])

    @property
    def reply(self) -> Answer:
        return self.answer or Answer(prompt=self.prompt, outcome="ok", text=self.pasted_text)
