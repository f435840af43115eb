// Calls to the server. A failure is an Error whose message a user can read.

async function call(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error("The NameServer does not answer. Check that mqnamesrv is running.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401 && path !== "login") window.dispatchEvent(new Event("signedout"));
  throw new Error(answer?.error ?? `The server answered with status ${response.status}.`);
}

export const get = (path, parameters = {}) => call(`${path}?${new URLSearchParams(parameters)}`);

export const post = (path, fields = {}) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  });
