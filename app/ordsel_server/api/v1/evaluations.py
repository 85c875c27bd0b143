from typing import Annotated

from fastapi import Body, Response

from ordsel_server import demo
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import examples, resource
from ordsel_server.api.v1.job_replies import EvaluationJob, starts
from ordsel_server.api.v1.jobs import Submit
from ordsel_server.evaluation.schemas import EvaluationRequest
from ordsel_server.evaluation.service import Evaluations
from ordsel_server.jobs.executors import Executors

router = resource("Evaluation")


@router.post("/v1/evaluations", **starts(EvaluationJob))
async def evaluate(
    body: Annotated[EvaluationRequest, Body(openapi_examples=examples(demo=demo.EVALUATION))],
    submission: Submit,
    evaluations: Use[Evaluations],
    executors: Use[Executors],
) -> Response:
    """Cross-validate methods on the same folds, beside simple baselines.

    The reply is a job: 201 if it ends within `wait`, else 202. Its `result` holds the leaderboard.
    """
    idempotency = submission.idempotency(body.model_dump_json())
    job = await executors.in_thread(evaluations.submit, body, idempotency)
    return await submission.reply(job)
