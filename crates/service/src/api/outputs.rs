//! What a job was given and what it found. All of it is streamed from the store.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use paratime_experiment::spec::Spec;
use paratime_experiment::{Layout, Report, Samples, SweepTable};
use paratime_exports::Format;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use utoipa::ToSchema;

use super::App;
use super::extract::{JobPath, Path};
use crate::job::{Job, JobId, Part};
use crate::queue::Queue;
use crate::store::StoredPart;
use crate::{Problem, ProblemKind};

/// The result of one solve, or the table of a sweep.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes a body that is streamed")]
enum JobResult {
    Solve(Box<Report>),
    Sweep(SweepTable),
}

/// The solution at the output times.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it describes a body that is streamed")]
struct Solution {
    /// The variables' names.
    variables: Vec<String>,
    /// The coordinates along each axis of the grid; none for an ODE.
    axes: HashMap<String, Vec<f64>>,
    /// The output times.
    times: Vec<f64>,
    /// Numbers, indexed `[time][variable]`, and on a grid `[time][variable][x][y][z]`.
    values: Vec<Vec<Value>>,
}

/// Get the spec
///
/// It has every default filled in, and can be submitted again. A sweep's is as it was given.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/spec", tag = "outputs", params(JobPath),
    responses((status = 200, description = "The spec.", body = Spec))
)]
pub(super) async fn get_spec(
    State(app): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    stored_json(&app.queue, &app.queue.job(id).await?, Part::Spec).await
}

/// Get the result
///
/// A job that did not converge has one too, and so has a sweep that was cancelled.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/result", tag = "outputs", params(JobPath),
    responses(
        (status = 200, description = "The result.", body = JobResult),
        (status = 409, description = "The job has not finished, or it ended with no result."),
    )
)]
pub(super) async fn get_result(
    State(app): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    let job = finished_job(&app.queue, id).await?;
    match job.cases {
        Some(_) => table(&app, id, Format::Json).await,
        None => stored_json(&app.queue, &job, Part::Result).await,
    }
}

/// Get a sweep's table as CSV
#[utoipa::path(
    get, path = "/v1/jobs/{id}/result.csv", tag = "outputs", params(JobPath),
    responses(
        (status = 200, description = "A row for each case.", body = String, content_type = "text/csv"),
        (status = 409, description = "The job has not finished, or it is not a sweep."),
    )
)]
pub(super) async fn get_table_csv(
    State(app): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    match finished_job(&app.queue, id).await?.cases {
        Some(_) => table(&app, id, Format::Csv).await,
        None => Err(ProblemKind::NoOutput.because("Only a sweep's result is a table. Try `solution.csv`.")),
    }
}

/// Get the solution as JSON
#[utoipa::path(
    get, path = "/v1/jobs/{id}/solution.json", tag = "outputs", params(JobPath),
    responses(
        (status = 200, description = "The solution.", body = Solution),
        (status = 409, description = "The job has not succeeded, or it is a sweep."),
    )
)]
pub(super) async fn get_solution_json(
    State(app): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    solution(&app, id, Format::Json).await
}

/// Get the solution as CSV
#[utoipa::path(
    get, path = "/v1/jobs/{id}/solution.csv", tag = "outputs", params(JobPath),
    responses(
        (status = 200, description = "A row for each time and point.", body = String, content_type = "text/csv"),
        (status = 409, description = "The job has not succeeded, or it is a sweep."),
    )
)]
pub(super) async fn get_solution_csv(
    State(app): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    solution(&app, id, Format::Csv).await
}

/// Get an inference's draws as JSON
#[utoipa::path(
    get, path = "/v1/jobs/{id}/samples.json", tag = "outputs", params(JobPath),
    responses(
        (status = 200, description = "The draws after the warm-up.", body = Samples),
        (status = 409, description = "The job has no result, or it is not an inference."),
    )
)]
pub(super) async fn get_samples_json(
    State(app): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    stored_json(&app.queue, &finished_job(&app.queue, id).await?, Part::Samples).await
}

/// Get an inference's draws as CSV
#[utoipa::path(
    get, path = "/v1/jobs/{id}/samples.csv", tag = "outputs", params(JobPath),
    responses(
        (status = 200, description = "A row for each draw.", body = String, content_type = "text/csv"),
        (status = 409, description = "The job has no result, or it is not an inference."),
    )
)]
pub(super) async fn get_samples_csv(
    State(App { queue, downloads, .. }): State<App>,
    Path(JobPath { id }): Path<JobPath>,
) -> Result<Response, Problem> {
    let stored =
        chunks(queue.clone(), find_part(&queue, &finished_job(&queue, id).await?, Part::Samples).await?);
    let body = downloads.body(move |out| Format::Csv.write_samples(&parse(stored)?, out));
    Ok(typed(Format::Csv, body.await))
}

async fn finished_job(queue: &Queue, id: JobId) -> Result<Job, Problem> {
    let job = queue.job(id).await?;
    if !job.status.is_final() {
        return Err(ProblemKind::NotFinished.because(format!("The job is {}.", job.status.name())));
    }
    Ok(job)
}

async fn find_part(queue: &Queue, job: &Job, part: Part) -> Result<StoredPart, Problem> {
    queue.store.find_part(job.id, part).await?.ok_or_else(|| {
        ProblemKind::NoOutput.because(match (job.cases, &job.error) {
            (Some(_), _) => "A sweep has no solution of its own. Each of its cases has one.".into(),
            (_, Some(error)) => format!("The job failed. {}", error.detail),
            _ if part == Part::Samples && job.summary.is_some() => "Only an inference has samples.".into(),
            _ => "The job was cancelled or deleted.".into(),
        })
    })
}

fn chunks(queue: Arc<Queue>, stored: StoredPart) -> impl Stream<Item = io::Result<Bytes>> + Unpin {
    stream::iter(0..stored.chunks).then(move |number| {
        let queue = queue.clone();
        Box::pin(async move {
            queue.store.read_chunk(stored, number).await.map(Bytes::from).map_err(io::Error::other)
        })
    })
}

async fn stored_json(queue: &Arc<Queue>, job: &Job, part: Part) -> Result<Response, Problem> {
    let stored = find_part(queue, job, part).await?;
    let body = Body::from_stream(chunks(queue.clone(), stored));
    Ok(([(header::CONTENT_LENGTH, stored.bytes)], typed(Format::Json, body)).into_response())
}

async fn table(app: &App, id: JobId, format: Format) -> Result<Response, Problem> {
    let table = app.queue.store.sweep_table(id).await?;
    Ok(typed(format, app.downloads.body(move |out| format.write_table(&table, out)).await))
}

async fn solution(
    App { queue, downloads, .. }: &App,
    id: JobId,
    format: Format,
) -> Result<Response, Problem> {
    let job = finished_job(queue, id).await?;
    let layout = chunks(queue.clone(), find_part(queue, &job, Part::Layout).await?);
    let mut values = chunks(queue.clone(), find_part(queue, &job, Part::Solution).await?);
    let body = downloads.body(move |out| {
        let layout: Layout = parse(layout)?;
        let values = std::iter::from_fn(|| Handle::current().block_on(values.next()));
        format.write_solution(&layout, values.map(|bytes| bytes.map(doubles)), out)
    });
    Ok(typed(format, body.await))
}

/// Blocks, so it belongs on a download's own thread.
fn parse<T: DeserializeOwned>(chunks: impl Stream<Item = io::Result<Bytes>> + Unpin) -> io::Result<T> {
    Ok(serde_json::from_reader(BufReader::new(SyncIoBridge::new(StreamReader::new(chunks))))?)
}

fn doubles(bytes: Bytes) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

fn typed(format: Format, body: Body) -> Response {
    ([(header::CONTENT_TYPE, format.media_type())], body).into_response()
}
