package server

import (
	"net/http"

	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
)

// An exchange is the ResponseWriter of every route. It keeps the call's account with the budget.
type exchange struct {
	http.ResponseWriter
	service *service.Service // nil until the door is open
	meter   intake.Meter
	room    intake.Room
}

func exchangeOf(w http.ResponseWriter) *exchange {
	x, _ := w.(*exchange)
	return x
}

// Write trades the call's room for a debt, since from here on the client sets the pace.
func (x *exchange) Write(data []byte) (int, error) {
	size := cap(data)
	x.meter.Hold(size)
	defer x.meter.Sent(size)
	x.room.Release()
	return x.ResponseWriter.Write(data)
}

// Unwrap is for http.ResponseController.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) end() {
	x.room.Release()
	x.meter.ReceivedAll()
}
