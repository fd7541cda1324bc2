-- Run as an admin, through a gateway in front of PostgreSQL:  psql URL -f four-kinds-of-work.sql
-- pg_sleep stands in for real work.
CREATE TABLE example_events (id int PRIMARY KEY, kind text);

-- Batch loads: two at a time, and rerun when they turn out big.
CALL hg_create_query_queue('insert_1', 2, 100);
CALL hg_set_query_queue_property('insert_1', 'big_query_execution_time_threshold_sec', '0.5');
CALL hg_set_query_queue_property('insert_1', 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold', 'true');
CALL hg_create_classifier('insert_1', 'loads');
CALL hg_set_classifier_rule_condition_value('insert_1', 'loads', 'command_tag', 'INSERT');

-- High-priority reads: rerun, ahead of the loads.
CALL hg_create_query_queue('select_1', 8, 100);
CALL hg_set_query_queue_property('select_1', 'big_query_execution_time_threshold_sec', '0.5');
CALL hg_set_query_queue_property('select_1', 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold', 'true');
CALL hg_set_query_queue_property('select_1', 'query_priority_when_using_serverless_computing', '5');
CALL hg_create_classifier('select_1', 'dashboards');
CALL hg_set_classifier_rule_condition_value('select_1', 'dashboards', 'command_tag', 'SELECT');
CALL hg_set_classifier_rule_condition_value('select_1', 'dashboards', 'application_name', 'dashboard');

-- Low-priority reads: killed.
CALL hg_create_query_queue('select_2', 2, 10);
CALL hg_set_query_queue_property('select_2', 'big_query_execution_time_threshold_sec', '0.5');
CALL hg_create_classifier('select_2', 'ad_hoc');
CALL hg_set_classifier_rule_condition_value('select_2', 'ad_hoc', 'command_tag', 'SELECT');
CALL hg_set_classifier_rule_condition_value('select_2', 'ad_hoc', 'application_name', 'notebook');

-- A point write is a fixed plan, and passes every queue.
EXPLAIN INSERT INTO example_events VALUES (0, 'click');
INSERT INTO example_events VALUES (0, 'click');

-- Cancelled after half a second and rerun. Its rows land once.
INSERT INTO example_events SELECT n, 'import' FROM generate_series(1, 1000) n, pg_sleep(1);

SET application_name = 'dashboard';
SELECT count(*) AS events FROM example_events, pg_sleep(1);

-- This one fails.
SET application_name = 'notebook';
SELECT count(*) AS events FROM example_events, pg_sleep(1);

SELECT query_queue_name, status, computing_resource, rerun_of IS NOT NULL AS is_rerun
FROM hologres.hg_query_log WHERE query_queue_name <> 'default_queue' ORDER BY query_id;

CALL hg_drop_query_queue('insert_1');
CALL hg_drop_query_queue('select_1');
CALL hg_drop_query_queue('select_2');
DROP TABLE example_events;
