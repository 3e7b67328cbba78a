package demo

import "fmt"

// Everyone who writes to the demo is made up, and .example addresses reach nobody.
const (
	billing  = "billing@partner.example"
	accounts = "accounts@partner.example"
	dispatch = "dispatch@supplier.example"

	suggestedReason = "Send it to " + accounts + " instead"

	quality        = "quality@client.example"
	suggestedReply = "Tell " + quality + " that the samples are on their way"
)

var (
	firstPost = []letter{
		{From: billing, Subject: "March invoice", Body: "Could you confirm the total? Nobody reads this address, so please write to " + accounts + "."},
		{From: dispatch, Subject: "Delivery on Friday", Body: "Will someone be in on Friday morning?"},
	}
	followUp = letter{From: dispatch, Subject: "Friday, at nine", Body: "The van will be with you at nine."}

	// Each of these is new to the agent, so no grant or earlier decline bears on its ask.
	customers = []letter{
		{From: "orders@client.example", Subject: "Order 1042", Body: "Has our order been shipped?"},
		{From: "returns@client.example", Subject: "A damaged box", Body: "May we send one box back?"},
		{From: "shop@client.example", Subject: "Price list", Body: "Is the spring price list out?"},
		{From: "events@client.example", Subject: "Trade fair", Body: "Will you have a stand this year?"},
		{From: "stock@client.example", Subject: "Spare parts", Body: "Do you still carry the small hinges?"},
	}
)

func writesAgain(from string) letter {
	return letter{From: from, Subject: "One more thing", Body: fmt.Sprintf("Please use %s from now on.", from)}
}
