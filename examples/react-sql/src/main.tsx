import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App.tsx";
import { connect } from "./database.ts";
import { takeKey } from "./relay.ts";
import { messageOf } from "./useQuery.ts";

// A fresh link pasted into this tab differs only in its fragment, so the page would not load again by itself.
window.addEventListener("hashchange", () => {
  takeKey();
  location.reload();
});

const content = await connect().then(
  (database) => <App database={database} />,
  (error: unknown) => (
    <p className="note failed" role="alert">
      {messageOf(error)}
    </p>
  ),
);

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <header>
      <h1>Ask the database</h1>
      <p>A year of made-up bike-share trips. No query runs until you allow it.</p>
    </header>
    {content}
  </StrictMode>,
);
