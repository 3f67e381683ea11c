export interface Suggestion {
  label: string;
  question: string;
  sql: string;
}

/** Starting points for the input box, in both of its modes. */
export const SUGGESTIONS: Suggestion[] = [
  {
    label: "Busiest stations",
    question: "Which stations do the most trips start from?",
    sql: `SELECT name, district, count(*) AS trips, round(avg(minutes), 1) AS avg_minutes
FROM trips JOIN stations ON stations.id = origin
GROUP BY origin ORDER BY trips DESC LIMIT 6`,
  },
  {
    label: "Electric or classic",
    question: "Are trips on electric bikes shorter?",
    sql: `SELECT bike, count(*) AS trips, round(avg(minutes), 1) AS avg_minutes
FROM trips GROUP BY bike`,
  },
  {
    label: "A slow one, to cancel",
    question: "For each day and kind of bike, how many trips were there in the week up to it?",
    sql: `SELECT day, bike, (
  SELECT sum(trips.bike = days.bike) FROM trips
  WHERE julianday(days.day) - julianday(trips.day) BETWEEN 0 AND 6
) AS trips_in_week
FROM (SELECT DISTINCT day, bike FROM trips) AS days`,
  },
];
