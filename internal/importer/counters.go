package importer

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/table"
)

// pipelineKeys keeps each request short, since this Redis is in use.
const pipelineKeys = 1000

// raiseScript sets a counter from text, because Lua would write a number of 15 digits with an exponent.
const raiseScript = `local at = redis.call('GET', KEYS[1])
if at and not string.match(at, '^%-?%d+$') then return at end
if tonumber(at or 0) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], ARGV[1], 'KEEPTTL') end
return false`

// counter reads the reply to GET, or to HGET if there is a field. A key that does not exist stands at 0. A
// field that does not is a problem, or one that was misspelled would import nothing and succeed.
func counter(row Row, field string, reply *redis.Cmd) (id int64, problem, err error) {
	value, err := reply.Text()
	missing, wrongType := errors.Is(err, redis.Nil), redis.HasErrorPrefix(err, "WRONGTYPE")
	switch {
	case missing && field != "":
		return 0, row.problem("has no field %s in Redis", table.Quote(field)), nil
	case missing:
		return 0, nil, nil
	case wrongType && field != "":
		return 0, row.problem("is not a hash in Redis, so it has no --hash-field"), nil
	case wrongType:
		return 0, row.problem("is not a counter in Redis, but a hash, a list or the like; --hash-field reads a counter from a hash"), nil
	case err != nil:
		return 0, nil, err
	}
	if id, err := strconv.ParseInt(value, 10, 64); err == nil && id >= 0 {
		return id, nil, nil
	}
	// What is not a number may be a secret, such as a session.
	shown := "text"
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		shown = table.Quote(value)
	}
	return 0, row.problem("holds %s in Redis, which is not an ID", shown), nil
}

// ask sends one command for each row, and reads each reply as a counter.
func ask(ctx context.Context, to redis.Cmdable, b batch, field string, command func(Row) []any) (ids []int64, problems map[int]error, err error) {
	problems = map[int]error{}
	for part := range slices.Chunk(b, pipelineKeys) {
		pipe, replies := to.Pipeline(), make([]*redis.Cmd, len(part))
		for i, row := range part {
			replies[i] = pipe.Do(ctx, command(row)...)
		}
		_, _ = pipe.Exec(ctx) // Every failure is also recorded in the replies.
		for i, reply := range replies {
			id, problem, err := counter(part[i], field, reply)
			if err != nil {
				return nil, nil, err
			}
			if problem != nil {
				problems[len(ids)] = problem
			}
			ids = append(ids, id)
		}
	}
	return ids, problems, nil
}

func get(row Row) []any { return []any{"get", row.Key} }

func (r *Redis) read(ctx context.Context, b batch) ([]int64, map[int]error, error) {
	ids, problems, err := ask(ctx, r.client, b, "", get)
	if err != nil {
		err = r.failed(err)
	}
	return ids, problems, err
}

func (r *Redis) raise(ctx context.Context, b batch) (map[int]error, error) {
	_, problems, err := ask(ctx, r.client, b, "", func(row Row) []any { return []any{"eval", raiseScript, "1", row.Key, row.ID} })
	if err != nil {
		err = r.failed(err)
	}
	return problems, err
}
