-- Fills, indexes, joins and sorts tables in memory.
PRAGMA temp_store = MEMORY;
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
INSERT INTO customers SELECT n, 'customer ' || (n * 7919 % 20011), n % 50 FROM numbers;
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200000)
INSERT INTO orders SELECT n, n * 104729 % 20000 + 1, n * 31 % 997, 'order ' || (n * 15485863 % 1000003) FROM numbers;
CREATE INDEX by_customer ON orders (customer);
SELECT region, sum(amount), count(DISTINCT note) FROM orders JOIN customers ON customer = customers.id GROUP BY region;
SELECT name, avg(amount) FROM customers JOIN orders ON customer = customers.id
WHERE note LIKE '%7%' GROUP BY name ORDER BY 2 DESC LIMIT 10;
DROP TABLE orders;
DROP TABLE customers;
