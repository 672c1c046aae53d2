CREATE TABLE posts AS SELECT id, 'Post ' || id AS title FROM generate_series(1, 1000) AS id;
ALTER TABLE posts ADD PRIMARY KEY (id);

-- A week of views that favour the low ids. With no index, every query reads them all.
SELECT setseed(0);
CREATE UNLOGGED TABLE views AS
SELECT 1 + floor(1000 * random() ^ 2)::int AS post_id, now() - random() * interval '7 days' AS viewed_at
FROM generate_series(1, %(rows)s);
