// Sends each chosen file as the body of its own request, which the browser streams from disk.
(() => {
  const form = document.getElementById("upload");
  const [chooser, sending, problem] = ["label", "[data-sending]", ".notice"].map((s) => form.querySelector(s));
  const input = form.elements.file;
  let request = null;

  // Resolves to what went wrong, or to "" when the file arrived or the user cancelled.
  const send = (file, replaces) => new Promise((resolve) => {
    sending.querySelector("strong").textContent = file.name;
    sending.querySelector("progress").value = 0;
    request = new XMLHttpRequest();
    request.open("POST", replaces ? `${form.action}?replaces=${replaces}` : form.action);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRFToken", form.elements.csrfmiddlewaretoken.value);
    request.setRequestHeader("X-File-Name", encodeURIComponent(file.name));
    request.upload.onprogress = ({ loaded, total }) => (sending.querySelector("progress").value = loaded / (total || 1));
    request.onabort = () => resolve("");
    request.onerror = request.onload = () =>
      resolve(request.status === 201 ? "" : request.response?.problem ?? form.dataset.failed);
    request.send(file);
  });

  async function upload(files, replaces) {
    if (request || !files.length) return;
    chooser.hidden = problem.hidden = true;
    sending.hidden = false;
    for (const file of files) {
      const failure = await send(file, replaces);
      if (failure) sessionStorage.uploadProblem = failure;
      if (request.status !== 201) break;
    }
    request = null;
    if (sessionStorage.uploadProblem === form.dataset.failed) showProblem(); // the server may be down
    else location.reload();
  }

  function showProblem() {
    problem.textContent = sessionStorage.uploadProblem;
    sessionStorage.removeItem("uploadProblem");
    problem.hidden = chooser.hidden = false;
    sending.hidden = true;
    input.value = "";
  }

  if (sessionStorage.uploadProblem) showProblem();
  input.addEventListener("change", () => upload([...input.files]));
  for (const newer of document.querySelectorAll("[data-replaces]")) {
    newer.addEventListener("change", () => upload([...newer.files], newer.dataset.replaces));
  }
  sending.querySelector("button").addEventListener("click", () => request?.abort());
  form.addEventListener("dragover", (event) => event.preventDefault());
  form.addEventListener("drop", (event) => {
    event.preventDefault();
    upload([...event.dataTransfer.files]);
  });
  // Another file's check may end meanwhile; the reload that follows it would drop this upload.
  document.addEventListener("followed", (event) => request && event.preventDefault());
  addEventListener("beforeunload", (event) => request && event.preventDefault());
  if (input.files.length) upload([...input.files]);
})();
