-- A year of a made-up bike-share scheme. The trips come from a fixed pseudo-random sequence, so every run has the same.

CREATE TABLE stations (
  id INTEGER PRIMARY KEY,
  name TEXT,
  district TEXT,
  docks INTEGER
);

CREATE TABLE trips (
  id INTEGER PRIMARY KEY,
  day TEXT, -- 2025-01-31
  hour INTEGER, -- 0 to 23
  origin INTEGER, -- stations.id
  destination INTEGER,
  bike TEXT, -- classic, electric
  minutes INTEGER
);

INSERT INTO stations (name, district, docks) VALUES
  ('Central Station', 'Centre', 48), ('Market Square', 'Centre', 36), ('University', 'North', 40),
  ('Ferry Terminal', 'Harbour', 32), ('City Library', 'Centre', 24), ('Botanic Garden', 'North', 20),
  ('Fish Market', 'Harbour', 18), ('Stadium', 'South', 44), ('Old Mill', 'South', 16),
  ('Observatory', 'North', 12), ('Lighthouse', 'Harbour', 12), ('Canal Lock', 'South', 14);

-- A product of draws favours small numbers: busy stations and short rides. A sum favours the middle of the day.
WITH RECURSIVE draws (n, a, b) AS (
  SELECT 1, 20250101, 77003
  UNION ALL
  SELECT n + 1, a * 48271 % 2147483647, b * 16807 % 2147483647 FROM draws WHERE n < 60000
)
INSERT INTO trips (day, hour, origin, destination, bike, minutes)
SELECT
  date('2025-01-01', (a % 293 + b % 73) || ' days'),
  5 + a % 11 + b % 9,
  1 + (a % 97) * (a % 97) * 12 / (97 * 97),
  1 + (b % 97) * (b % 97) * 12 / (97 * 97),
  iif(a % 101 < 38, 'electric', 'classic'),
  4 + a % 97 / 8 + (a % 53) * (b % 47) / iif(a % 101 < 38, 70, 50)
FROM draws
ORDER BY 1, 2;
