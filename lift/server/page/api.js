// The server's side of one photo.

async function post(path, body) {
  const response = await fetch(`api/${path}`, { method: "POST", body }).catch(() => {
    throw new Error("The server is not answering. Is lift serve still running?");
  });
  if (!response.ok) throw Object.assign(new Error((await response.json()).detail), { status: response.status });
  return response;
}

export class KeptPhoto {
  constructor(file) {
    this.file = file;
  }

  async send() {
    return Object.assign(this, await (await post("photos", this.file)).json());
  }

  forget() {
    fetch(`api/photos/${this.id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  }

  async preview() {
    return (await post(`photos/${this.id}/preview`)).blob();
  }

  // `options` is a list of [name, value]. The server keeps few photos, so they may have to be sent again.
  async cutout(options, backdrop) {
    const ask = async () => {
      const query = new URLSearchParams(backdrop ? [...options, ["background_photo", backdrop.id]] : options);
      query.set("name", this.file.name);
      const response = await post(`photos/${this.id}/cutout?${query}`);
      const [, name] = response.headers.get("Content-Disposition").split("UTF-8''");
      const blob = await response.blob();
      return new File([blob], decodeURIComponent(name), { type: blob.type });
    };
    try {
      return await ask();
    } catch (error) {
      if (error.status !== 404) throw error;
      await Promise.all([this.send(), backdrop?.send()]);
      return ask();
    }
  }
}
