// Every number on the page is an answer of the server's.

const DOWN = { error: "The server does not answer. Is it still running?", isDown: true };
let drawing = "*"; // the tag of the drawing that the page was built from

/** The reply, which has `error` if the question was refused. Null if it was called off. */
export async function ask(question, body = "", signal = undefined) {
  try {
    const headers = { "If-Match": drawing };
    const response = await fetch(question, { method: "POST", body: String(body), headers, signal });
    // Another model is served now, and its numbers would land on the wrong cards.
    if (response.status === 412) return new Promise(() => location.reload());
    drawing = response.headers.get("ETag") ?? drawing;
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    return isJson ? await response.json() : { error: await response.text() };
  } catch {
    return signal?.aborted ? null : DOWN;
  }
}

/** Returns a function that gives a new signal each time, and calls off the one before. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
