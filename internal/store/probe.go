package store

import "context"

// TryWait returns the server's answer to a WAIT that needs no replica, which is an error only if it refuses the command.
// It writes nothing.
func (s *Store) TryWait(ctx context.Context) error { return s.client.Do(ctx, "WAIT", 0, 1).Err() }
