-- A change to this procedure needs a new name, since nodes of two versions share a database.
-- Each change is a letter, b for blind or c for compared, and then its name, old value and new value,
-- each after its length in ten digits. The values that were held come back in that form too.
CREATE PROCEDURE seqd_swap_v1(space VARBINARY(255), expected VARBINARY(1024), changes LONGBLOB)
MODIFIES SQL DATA SQL SECURITY INVOKER
BEGIN
    DECLARE applied, blind, refuses BOOL;
    DECLARE place, size, micros BIGINT;
    DECLARE storage, history, wanted VARBINARY(1024);
    DECLARE old_value, new_value, held, all_held LONGBLOB;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    -- Otherwise the locks would last until the client's next word, which may never come.
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK AND NO CHAIN NO RELEASE; RESIGNAL; END;

    attempts: LOOP BEGIN
        -- Changes come in one order, but InnoDB's locks on the gaps between rows can still deadlock.
        DECLARE EXIT HANDLER FOR 1213 ROLLBACK AND NO CHAIN NO RELEASE;
        START TRANSACTION;
        -- This keeps the table from being replaced once its history has been read.
        SELECT value INTO held FROM seqd_records WHERE FALSE FOR UPDATE;
        SELECT * INTO refuses, storage, micros, history FROM ({{state}}) state;
        SET applied = COALESCE(history = expected AND NOT refuses AND storage = 'InnoDB', FALSE), place = 1, all_held = '';

        WHILE place <= LENGTH(changes) DO
            SET blind = SUBSTRING(changes, place, 1) = 'b', place = place + 1,
                size = SUBSTRING(changes, place, 10), wanted = SUBSTRING(changes, place + 10, size), place = place + 10 + size,
                size = SUBSTRING(changes, place, 10), old_value = SUBSTRING(changes, place + 10, size), place = place + 10 + size,
                size = SUBSTRING(changes, place, 10), new_value = SUBSTRING(changes, place + 10, size), place = place + 10 + size,
                held = '';

            -- Only a row can be locked at every isolation level, so a missing record gets one for now.
            IF applied AND old_value = '' THEN
                INSERT INTO seqd_records (namespace, name, value) VALUES (space, wanted, '') ON DUPLICATE KEY UPDATE value = value;
            END IF;
            -- Writes that only compare a record, as all do with the era, share its lock.
            IF applied AND (blind OR new_value <> old_value) THEN
                SELECT value INTO held FROM seqd_records WHERE namespace = space AND name = wanted FOR UPDATE;
            ELSE
                SELECT value INTO held FROM seqd_records WHERE namespace = space AND name = wanted LOCK IN SHARE MODE;
            END IF;
            SET applied = applied AND (blind OR held = old_value), all_held = CONCAT(all_held, LPAD(LENGTH(held), 10, '0'), held);

            IF applied AND new_value = '' THEN
                DELETE FROM seqd_records WHERE namespace = space AND name = wanted;
            ELSEIF applied AND new_value <> held THEN
                UPDATE seqd_records SET value = new_value WHERE namespace = space AND name = wanted;
            END IF;
        END WHILE;

        IF applied THEN
            COMMIT AND NO CHAIN NO RELEASE;
        ELSE
            ROLLBACK AND NO CHAIN NO RELEASE;
        END IF;
        LEAVE attempts;
    END; END LOOP;

    -- A client that is slow to take this holds no lock.
    SELECT refuses, storage, micros, history, applied, IF(applied, '', all_held);
END
