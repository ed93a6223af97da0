"""Train a teacher, and have it label the stage's `sets`. The photos that it is sure of become the set `taught`."""

from __future__ import annotations

from dataclasses import replace

from models.networks.matting import LiftNetwork
from models.networks.teacher import Teacher
from models.training.echoes import reframed, with_echoes
from models.training.hardware import move_to
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks.label import Answer, label
from models.training.tasks.matting import held_out_samples, matting_task

MIN_CONFIDENCE = 0.6
# Under this it is guessing.
MIN_AGREEMENT = 0.8


def is_sure(answer: Answer) -> bool:
    return answer.confidence >= MIN_CONFIDENCE and answer.agreement >= MIN_AGREEMENT


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    teacher = move_to(Teacher(run.require(LiftNetwork()), stage.backbone), run.hardware)
    task = matting_task(run, stage, teacher, run.samples(stage), held_out_samples(run.samples(stage, held_out=True)))
    parts = {"backbone": teacher.upper_backbone(), "decoder": teacher.heads()}
    # Its last weights do the labelling, and it is no part of the run's set.
    sitting.train(
        replace(task, parts=parts, feed=lambda first: with_echoes(task.feed(first), reframed), save_best=lambda: None)
    )
    label(run, stage, teacher.eval(), "taught", is_sure)
