// Requests to the server. The token arrives after the # of the address, and is kept for this tab alone.

function takeToken() {
  if (!location.hash) return;
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}

takeToken();
addEventListener("hashchange", () => {
  takeToken();
  location.reload();
});

async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is tcpn review still running?");
  });
  if (response.ok) return response;
  const { error, row } = await response.json().catch(() => ({ error: response.statusText }));
  // A refusal because the page is out of date brings the row as it is now.
  throw Object.assign(new Error(error), { row });
}

export async function get(path) {
  return (await request(path)).json();
}

export async function post(path, body = {}, options = {}) {
  return (await request(path, { method: "POST", body: JSON.stringify(body), ...options })).json();
}

/** An image element that is ready to be drawn. */
export async function loadPicture(path) {
  const image = Object.assign(new Image(), { alt: "", draggable: false });
  image.src = URL.createObjectURL(await (await request(path)).blob());
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}
