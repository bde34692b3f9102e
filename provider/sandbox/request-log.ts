export interface LoggedRequest {
  readonly method: string;
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  readonly userAgent: string;
  /** Logged only for a PATCH, because the body of a sign-in request holds a token. */
  body?: string;
  /** Null while no reply has been sent. */
  status: number | null;
}

const maxRequests = 100_000;

/** The requests from clients, except requests to the control API. */
export class RequestLog {
  #requests: LoggedRequest[] = [];
  #inFlight = 0;
  #peakInFlight = 0;

  /** Returns a function to call when the request ends. */
  begin(request: LoggedRequest): () => void {
    if (this.#requests.push(request) > 2 * maxRequests) this.#requests = this.#requests.slice(-maxRequests);
    this.#peakInFlight = Math.max(this.#peakInFlight, ++this.#inFlight);
    return () => this.#inFlight--;
  }

  read(): { requests: LoggedRequest[]; inFlight: number; peakInFlight: number } {
    const requests = this.#requests.slice(-maxRequests).map((request) => ({ ...request }));
    return { requests, inFlight: this.#inFlight, peakInFlight: this.#peakInFlight };
  }

  clear(): void {
    this.#requests = [];
    this.#peakInFlight = this.#inFlight;
  }
}
