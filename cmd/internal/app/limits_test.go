package app_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside"
)

// guarded returns a function that makes a request to a guarded handler, and gives its status.
func guarded(t *testing.T, limits outside.Limits, handle http.HandlerFunc) func(agent, authorization string) int {
	t.Parallel()
	r := rig.New(t, rig.Options{NoSlack: true})
	r.Named("bea", "token: "+token)
	r.Named("cal", "token: "+token)
	routes := http.NewServeMux()
	routes.Handle("/{agent}", outside.NewGuard(r.App.Catalog, limits).Any(handle))
	return func(agent, authorization string) int {
		request, response := httptest.NewRequest(http.MethodGet, "/"+agent, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", authorization)
		routes.ServeHTTP(response, request)
		return response.Code
	}
}

func TestAnAgentsRequestRateIsItsOwn(t *testing.T) {
	status := guarded(t, outside.Limits{Burst: 2, InFlight: 10}, func(http.ResponseWriter, *http.Request) {})
	got := []int{
		status("bea", "Bearer wrong"), status("bea", "Bearer wrong"), status("bea", bearer), status("bea", bearer), status("bea", bearer), status("cal", bearer),
	}
	if want := []int{401, 401, 200, 200, 429, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnAgentsOpenRequestsAreLimited(t *testing.T) {
	entered, leave, first := make(chan struct{}, 2), make(chan struct{}), make(chan int)
	status := guarded(t, outside.Limits{Burst: 10, InFlight: 1}, func(http.ResponseWriter, *http.Request) {
		entered <- struct{}{}
		<-leave
	})
	go func() { first <- status("bea", bearer) }()
	<-entered
	second := status("bea", bearer)
	close(leave)
	if got, want := []int{<-first, second, status("bea", bearer)}, []int{200, 429, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
