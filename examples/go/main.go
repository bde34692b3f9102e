package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"mlsched.local/sdk/mlsched"
)

func program(ctx *pulumi.Context) error {
	routing := mlsched.EndpointScheduleWindowArray{mlsched.EndpointScheduleWindowArgs{
		Name:             pulumi.String("day"),
		Days:             pulumi.String("mon-fri"),
		OpensAt:          pulumi.String("09:00"),
		ClosesAt:         pulumi.String("17:00"),
		Timezone:         pulumi.String("Europe/Berlin"),
		TargetDeployment: pulumi.String("scorer-gpu"),
	}}

	// Traffic goes to the GPU on weekdays from 09:00 to 17:00, and to the CPU at all other times.
	if _, err := mlsched.NewEndpointSchedule(ctx, "scoring", &mlsched.EndpointScheduleArgs{
		Workspace:     pulumi.String("fraud"),
		Endpoint:      pulumi.String("score"),
		DefaultTarget: pulumi.String("scorer-cpu"),
		Windows:       routing,
	}); err != nil {
		return err
	}

	// The GPU starts 15 minutes before its traffic arrives, and stops after the traffic leaves.
	gpu := mlsched.ScaleWithTrafficOutput(ctx, mlsched.ScaleWithTrafficOutputArgs{
		Windows:    routing,
		Deployment: pulumi.String("scorer-gpu"),
		Replicas:   pulumi.Int(2),
		WarmUp:     pulumi.String("15m"),
	})
	if _, err := mlsched.NewDeploymentSchedule(ctx, "gpu", &mlsched.DeploymentScheduleArgs{
		Workspace:  pulumi.String("fraud"),
		Deployment: pulumi.String("scorer-gpu"),
		Windows:    gpu.Windows(),
	}); err != nil {
		return err
	}

	// This model scales to zero after 15 idle minutes. The next request starts it again.
	_, err := mlsched.NewOnDemandConfig(ctx, "explainer", &mlsched.OnDemandConfigArgs{
		Workspace:   pulumi.String("fraud"),
		Deployment:  pulumi.String("explainer"),
		IdleTimeout: pulumi.String("15m"),
	})
	return err
}

func main() {
	pulumi.Run(program)
}
