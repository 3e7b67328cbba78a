package fair

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
)

func TestAFloodDelaysAnotherKeyByOneTurnAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := New(1, 1)
		var order []string
		if !slots.TryAcquire("noisy") {
			t.Fatal("no slot was free")
		}
		for _, key := range []string{"noisy", "noisy", "noisy", "quiet", "quiet"} {
			wait := slots.Reserve(key)
			go func() {
				if wait(t.Context()) == nil {
					order = append(order, key)
					slots.Release(key)
				}
			}()
		}
		slots.Release("noisy")
		synctest.Wait()
		if want := []string{"quiet", "noisy", "quiet", "noisy", "noisy"}; !slices.Equal(order, want) {
			t.Errorf("got %q, want %q", order, want)
		}
		if len(slots.shares) > 0 || slots.taken > 0 {
			t.Errorf("%d keys and %d slots are left", len(slots.shares), slots.taken)
		}
	})
}

func TestNoKeyTakesEverySlot(t *testing.T) {
	slots := New(3, 2)
	got := []bool{slots.TryAcquire("a"), slots.TryAcquire("a"), slots.TryAcquire("a"), slots.TryAcquire("b"), slots.TryAcquire("c")}
	if want := []bool{true, true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWaiterThatGivesUpHoldsNothing(t *testing.T) {
	slots := New(1, 1)
	slots.TryAcquire("a")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := slots.Acquire(ctx, "b"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	slots.Release("a")
	if !slots.TryAcquire("c") || len(slots.shares) != 1 {
		t.Errorf("the slot was lost, or a key was kept: %v", slots.shares)
	}
}
