-- The studio's database as the starter leaves it.
CREATE TABLE workshops (
    id INTEGER PRIMARY KEY, title TEXT NOT NULL, starts_at REAL NOT NULL,
    capacity INTEGER NOT NULL, cancelled INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE bookings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, workshop_id INTEGER NOT NULL REFERENCES workshops,
    email TEXT NOT NULL, seats INTEGER NOT NULL, UNIQUE (workshop_id, email)
);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY, recipient TEXT NOT NULL, kind TEXT NOT NULL,
    workshop_id INTEGER NOT NULL REFERENCES workshops
);
INSERT INTO workshops VALUES (1, 'Bowls', 2000000000, 2, 0);
INSERT INTO bookings VALUES (1, 1, 'ana@example.com', 2);
PRAGMA user_version = 2;
