-- Whether the provider or the profile's server has turned a person's login down for good.
ALTER TABLE tokens ADD COLUMN refused INTEGER NOT NULL DEFAULT 0;
